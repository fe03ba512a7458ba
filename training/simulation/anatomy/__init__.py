"""Anyone's head, solved from its own voxels or tetrahedra."""
