"""Small dense linear algebra, and the Lasso in Gram form."""
