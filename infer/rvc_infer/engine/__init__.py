"""Running a voice and the stages around it, over a recording or a stream."""
