"""Writes particles as RELION and cryoSPARC do, without the code that reads them."""

import mrcfile
import numpy as np
import polars as pl

from cryobake.formats.star import write_star


def write_stack(path, images, pixel_size_angstrom=0.0):
    """Write images in the MRC mode of their dtype."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with mrcfile.new(path, images, overwrite=True) as file:
        file.voxel_size = pixel_size_angstrom
    return path


def optics_table(particles, group=1):
    ctfs = particles.ctfs
    return pl.DataFrame(
        {
            "rlnOpticsGroup": group,
            "rlnOpticsGroupName": f"opticsGroup{group}",
            "rlnVoltage": ctfs.voltage_kv[0],
            "rlnSphericalAberration": ctfs.cs_mm[0],
            "rlnAmplitudeContrast": ctfs.amplitude_contrast[0],
            "rlnImagePixelSize": particles.pixel_size_angstrom,
            "rlnImageSize": particles.box_px,
            "rlnImageDimensionality": 2,
            "rlnCtfDataAreCtfPremultiplied": int(ctfs.premultiplied[0]),
        }
    )


def particle_table(particles, stack_name, group=1):
    ctfs, origin = particles.ctfs, particles.origin_px * particles.pixel_size_angstrom
    return pl.DataFrame(
        {
            "rlnImageName": [f"{i + 1:06d}@{stack_name}" for i in range(len(particles))],
            "rlnMicrographName": particles.micrographs.tolist(),
            "rlnOpticsGroup": group,
            "rlnClassNumber": particles.classes,
            "rlnAngleRot": 0.0,
            "rlnAngleTilt": 0.0,
            "rlnAnglePsi": particles.psi_deg,
            "rlnOriginXAngst": origin[:, 0],
            "rlnOriginYAngst": origin[:, 1],
            "rlnDefocusU": ctfs.defocus_u_angstrom,
            "rlnDefocusV": ctfs.defocus_v_angstrom,
            "rlnDefocusAngle": ctfs.angle_deg,
            "rlnPhaseShift": ctfs.phase_shift_deg,
            "rlnCtfBfactor": ctfs.b_factor,
            "rlnCtfScalefactor": ctfs.scale,
        }
    )


def write_relion_job(folder, particles, change=lambda table: table):
    """Write a project with one stack, and return its `_data.star`."""
    write_stack(folder / "Extract/job1/stack.mrcs", particles.load())
    star = folder / "Class2D/job2/run_it025_data.star"
    star.parent.mkdir(parents=True, exist_ok=True)
    table = change(particle_table(particles, "Extract/job1/stack.mrcs"))
    write_star(star, {"optics": optics_table(particles), "particles": table})
    return star


def write_cs(path, fields):
    layout = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    records = np.empty(len(fields["uid"]), layout)
    for name, values in fields.items():
        records[name] = values
    with path.open("wb") as stream:
        np.save(stream, records)
    return path


def write_cryosparc_job(folder, particles):
    """Write a 2D classification with its passthrough, and return the main file."""
    write_stack(folder / "J1/extract/stack.mrc", particles.load())
    count, ctfs = len(particles), particles.ctfs
    uid = np.random.default_rng(0).integers(2**63, 2**64, count, dtype=np.uint64)
    size = np.full(count, particles.pixel_size_angstrom)
    numbers = {
        "blob/psize_A": size,
        "ctf/df1_A": ctfs.defocus_u_angstrom,
        "ctf/df2_A": ctfs.defocus_v_angstrom,
        "ctf/df_angle_rad": np.radians(ctfs.angle_deg),
        "ctf/accel_kv": ctfs.voltage_kv,
        "ctf/cs_mm": ctfs.cs_mm,
        "ctf/amp_contrast": ctfs.amplitude_contrast,
        "alignments2D/pose": np.radians(particles.psi_deg),
        "alignments2D/shift": particles.origin_px / 2,
        "alignments2D/psize_A": size * 2,
    }
    main = {
        "uid": uid,
        "blob/path": np.full(count, b">J1/extract/stack.mrc"),
        "blob/idx": np.arange(count, dtype=np.uint32),
        "alignments2D/class": (particles.classes - 1).astype(np.uint32),
    } | {name: values.astype(np.float32) for name, values in numbers.items()}
    other = {"uid": uid, "location/micrograph_path": particles.micrographs.astype(bytes)}
    (folder / "J2").mkdir(exist_ok=True)
    write_cs(folder / "J2/J2_passthrough_particles.cs", {k: v[::-1] for k, v in other.items()})
    return write_cs(folder / "J2/J2_020_particles.cs", main)
