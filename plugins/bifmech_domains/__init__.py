"""The built-in domains. They use only the public names of bifmech, as any plugin does."""
