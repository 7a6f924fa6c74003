"""DICOM frames and NIfTI slices."""

from pathlib import Path

import numpy as np

from diffatd.base.errors import FileError
from diffatd.base.extras import need
from diffatd.formats.scene import Scene, Slice, check_size, choose_slice


def open_dicom(path: Path, index: Slice) -> Scene:
    """In the modality's units, such as Hounsfield. MONOCHROME1 is not inverted."""
    decode, header = need("pydicom.pixels"), need("pydicom").dcmread(path, stop_before_pixels=True)
    check_size(path, (header.Rows, header.Columns, header.SamplesPerPixel))
    frame = choose_slice(path, int(header.get("NumberOfFrames") or 1), index)
    stored = decode.pixel_array(path, index=frame)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return Scene(path, decode.apply_color_lut(stored, header))
    padding = header.get("PixelPaddingValue")
    valid = stored != padding if isinstance(padding, int) and stored.ndim == 2 else None
    # Enhanced files keep the rescale for each frame, or for all, in a functional group.
    own = header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    groups = [*own, *header.get("SharedFunctionalGroupsSequence", [])]
    scales = [
        item for group in groups for item in group.get("PixelValueTransformationSequence", [])
    ]
    return Scene(path, decode.apply_modality_lut(stored, (scales or [header])[0]), valid)


def open_nifti(path: Path, index: Slice) -> Scene:
    """Slice k, with i as the row and j as the column, so a cell names the file's own voxels."""
    volume = need("nibabel").load(path)
    height, width, depth, *rest = volume.shape + (1, 1)  # noqa: RUF005
    if max(rest) > 1:
        raise FileError(f"{path} holds several volumes, of shape {volume.shape}; save one alone.")
    check_size(path, (height, width))
    where = (slice(None), slice(None), choose_slice(path, depth, index))[: len(volume.shape)]
    return Scene(path, np.asarray(volume.dataobj[where]).reshape(height, width))
