# ONNX Runtime's native code finds these by name.
-keep class ai.onnxruntime.** { *; }
