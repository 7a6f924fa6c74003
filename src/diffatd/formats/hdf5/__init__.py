"""HDF5 files, with what NeXus and detectors add to them."""
