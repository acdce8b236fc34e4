"""Games, equilibria, folds, dynamics and the paper's mechanisms: arrays in, frozen results out."""
