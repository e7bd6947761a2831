"""Git, and the files of commits and working trees."""
