"""`monitor`: measurements and alarms from cameras and sensors, published to the plant."""
