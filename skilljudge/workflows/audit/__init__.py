"""Finding where the eval, and not the skill, is at fault."""
