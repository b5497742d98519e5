"""UCB, MOSS and Thompson sampling."""
