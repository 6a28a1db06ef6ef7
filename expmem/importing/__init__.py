"""Brings what an importer has read into the Archive, and follows its source from then on."""
