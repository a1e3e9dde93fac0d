"""What is known about recordings and events besides their sound: fields, clock times, filters and counts."""
