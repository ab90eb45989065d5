"""Where episodes come from: generators, frozen test splits, scenario files and importers."""
