"""What every policy's round is made of."""
