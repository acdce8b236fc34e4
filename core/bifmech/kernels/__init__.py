"""The record of a model's equations, the one integrator, and the machine code that runs them."""
