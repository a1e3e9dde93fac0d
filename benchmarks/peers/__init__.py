"""What people use today, set up as well as we know how. Nothing here imports Harken."""
