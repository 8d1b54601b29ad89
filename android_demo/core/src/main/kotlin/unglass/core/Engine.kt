package unglass.core

import ai.onnxruntime.OnnxTensor
import ai.onnxruntime.OrtEnvironment
import ai.onnxruntime.OrtException
import ai.onnxruntime.OrtSession
import ai.onnxruntime.OrtSession.SessionOptions.OptLevel
import java.nio.FloatBuffer

/** The loop that runs a bundle's stages on ONNX Runtime. It knows nothing of diffusion. */
internal class Engine(
    private val bundle: ModelBundle,
    private val unit: ComputeUnit,
    private val oneStageAtATime: Boolean,
) : AutoCloseable {
    private val environment = OrtEnvironment.getEnvironment().apply { setTelemetry(false) }
    private val sessions = HashMap<String, OrtSession>()
    val loadedGraphs: Set<String> get() = sessions.keys

    init {
        demand(unit.isAvailable) { "this build of ONNX Runtime has no $unit provider" }
    }

    fun load(graph: String): OrtSession = sessions.getOrPut(graph) {
        if (oneStageAtATime) close()
        explained<OrtException, _>("ONNX Runtime ${environment.version} cannot load $graph for $unit") {
            OrtSession.SessionOptions().use { options ->
                unit.configure(options)
                // Its thousands of small operators are slow to optimise, and gain nothing on the CPU.
                if (graph == "aligner" && unit == ComputeUnit.CPU) options.setOptimizationLevel(OptLevel.NO_OPT)
                environment.createSession(bundle.graphFile(graph).path, options)
            }
        }
    }

    /**
     * Gives the [wanted] tensors. The others stay in native memory, and only until their last use.
     * [beforeStage] gets the stage's index, and the names of the tensors that are then held.
     */
    fun run(
        stages: List<Manifest.Stage>,
        given: Tensors,
        wanted: Set<String>,
        cancellation: Cancellation,
        beforeStage: (Int, Set<String>) -> Unit = { _, _ -> },
    ): Tensors {
        val held = HashMap<String, OnnxTensor>()
        fun tensor(name: String) = held.getOrPut(name) {
            val source = given[name] ?: bundle.read(bundle.manifest.constants.getValue(name))
            val shape = source.shape.map { it.toLong() }.toLongArray()
            OnnxTensor.createTensor(environment, FloatBuffer.wrap(source.values), shape)
        }
        try {
            for ((index, stage) in stages.withIndex()) {
                beforeStage(index, held.keys)
                cancellation.check()
                val inputs = stage.inputs.mapValues { tensor(it.value) }
                // Each output is closed on its own, so the result that holds them together is not.
                for ((port, value) in call(stage.graph, inputs, stage.outputs.keys, cancellation)) {
                    held.put(stage.outputs.getValue(port), value as OnnxTensor)?.close()
                }
                for ((port, shape) in bundle.manifest.graphs.getValue(stage.graph).outputs) {
                    demand(tensor(stage.outputs.getValue(port)).shape == shape) {
                        "the graph ${stage.graph} does not give $port in the manifest's shape $shape"
                    }
                }
                val needed = wanted + stages.drop(index + 1).flatMap { it.inputs.values }
                for (name in held.keys - needed) held.remove(name)?.close()
            }
            return wanted.associateWith { name -> tensor(name).let { Tensor(it.shape, it.floatBuffer) } }
        } finally {
            held.values.forEach { it.close() }
            if (oneStageAtATime) close()
        }
    }

    private fun call(graph: String, inputs: Map<String, OnnxTensor>, ports: Set<String>, cancellation: Cancellation) =
        explained<OrtException, _>("the graph $graph does not run") {
            val session = load(graph)
            OrtSession.RunOptions().use { options ->
                cancellation.interrupting({ options.setTerminate(true) }) { session.run(inputs, ports, options) }
            }
        }

    private val OnnxTensor.shape get() = info.shape.map { it.toInt() }

    override fun close() {
        sessions.values.forEach { it.close() }
        sessions.clear()
    }
}
