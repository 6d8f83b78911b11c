"""`auto` under one light. `recipe` joins two learners, `filters` and `network`, over `pixels`."""
