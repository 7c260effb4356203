"""The figures of `report`."""
