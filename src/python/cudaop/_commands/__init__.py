"""What the tool has Python do: all that concerns pip, wheels and conda's packages."""
