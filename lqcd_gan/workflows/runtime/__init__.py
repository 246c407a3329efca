"""What every long job needs: devices, processes, saves, resuming and progress."""
