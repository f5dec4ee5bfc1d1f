"""What every method is given and gives back: batches, terms and predictors."""
