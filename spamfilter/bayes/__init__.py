"""The mathematics, on arrays alone. Nothing here knows of mail."""
