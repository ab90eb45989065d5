"""The cooking world: rules, goals, levels and a planner. Importing a module of it may load numba.

| Module | Holds |
|---|---|
| `layout`, `rules`, `matching` | the records, the compiled rules and the goal test |
| `level`, `goals` | reading and checking a level |
| `game`, `moves`, `facts` | `Kitchen`, one game by names |
| `domain`, `original_levels` | Robotouille's wording and generator |
| `recipes`, `generator` | our dishes and levels |
| `planner`, `search`, `bound`, `casting` | shortest plans |
"""
