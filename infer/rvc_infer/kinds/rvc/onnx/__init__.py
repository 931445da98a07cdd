"""RVC voices as ONNX models: exporting them, and playing them through onnxruntime."""
