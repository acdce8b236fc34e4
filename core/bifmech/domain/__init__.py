"""What a plugin declares, the hooks, the registry, units and scenarios."""
