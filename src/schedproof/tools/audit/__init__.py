"""`schedproof audit`: checks what a recorded history shows."""
