"""What a photos campaign has beside the loop: finding its photos, and reporting on its sites."""
