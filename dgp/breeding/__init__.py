"""Next season's plan: which crosses to make, whom to mate, and whom to phenotype."""
