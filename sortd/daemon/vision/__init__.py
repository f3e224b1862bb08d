"""The vision process: owns the camera, and answers each frame with all that it shows."""
