"""A workbench for moving services to post-quantum cryptography from chat."""
