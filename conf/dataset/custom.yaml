# Chosen automatically when a run names its own data, in place of builtin.
root: ???
