"""What a user's commands really read, and whether any of it has changed since."""
