"""The frame around an open run: header, navigation, scorecard and selection."""
