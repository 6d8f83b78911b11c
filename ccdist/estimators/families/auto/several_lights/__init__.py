"""`auto` under several lights. `recipe` learns from `features` of `cells` and of their `copies`."""
