"""Small helpers that every room uses. They know nothing of recipes or stores."""
