"""What the campaign needs, which of it the store has, and a request for each job."""
