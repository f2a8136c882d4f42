"""The example service, the demo that plays the run sheet on it, and the evaluation."""
