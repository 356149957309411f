"""Taking over the data of a live server. `planner/importing.py` decides the steps."""
