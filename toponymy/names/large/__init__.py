"""The models of a large atlas, such as `world`, which covers many countries."""
