"""What `inkgrade grade` does with the store and the tables in its output folder."""
