"""What a tracked person is doing: activity and posture."""
