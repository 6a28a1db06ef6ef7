"""What was done in the conversations: exchanges, the files and commits that they touched, and repaired commands."""
