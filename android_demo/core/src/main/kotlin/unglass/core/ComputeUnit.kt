package unglass.core

import ai.onnxruntime.OrtEnvironment
import ai.onnxruntime.OrtProvider
import ai.onnxruntime.OrtSession.SessionOptions

/** More threads would mostly land on a phone's slow cores. */
internal val THREADS = Runtime.getRuntime().availableProcessors().coerceAtMost(4)

/** ONNX Runtime's execution providers. Operators that XNNPACK or QNN lacks run on the CPU provider. */
enum class ComputeUnit(private val provider: OrtProvider) {
    CPU(OrtProvider.CPU),
    XNNPACK(OrtProvider.XNNPACK),
    QNN(OrtProvider.QNN),
    ;

    /** Whether the ONNX Runtime in use was built with it. */
    val isAvailable get() = provider in OrtEnvironment.getAvailableProviders()

    internal fun configure(options: SessionOptions) {
        options.setIntraOpNumThreads(THREADS)
        // Each graph would keep an arena as large as its peak, and they would add up.
        options.setCPUArenaAllocator(false)
        options.setMemoryPatternOptimization(false)
        // Each graph has its own threads: left spinning after a stage, they would take the cores from the next.
        options.addConfigEntry("session.force_spinning_stop", "1")
        // The default 8-bit kernels saturate on x86 without VNNI, as in emulators. ARM ignores this.
        options.addConfigEntry("session.x64quantprecision", "1")
        when (this) {
            CPU -> {}
            XNNPACK -> {
                options.addConfigEntry("session.intra_op.allow_spinning", "0") // XNNPACK brings a pool of its own
                options.addXnnpack(mapOf("intra_op_num_threads" to "$THREADS"))
            }
            QNN -> options.addQnn(mapOf("backend_path" to "libQnnHtp.so"))
        }
    }
}
