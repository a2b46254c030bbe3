"""The workflow behind the rules: the config, the store, the plan, and one function for each stage."""
