"""Reading users' files, and writing output without harming what is there."""
