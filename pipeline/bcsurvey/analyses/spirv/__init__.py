"""How a module's types lower to SPIR-V."""
