"""Networks, their input pipeline, fitting and conversion. `backend` loads TensorFlow."""
