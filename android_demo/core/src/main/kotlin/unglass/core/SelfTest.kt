package unglass.core

import ai.onnxruntime.OrtEnvironment
import kotlin.math.log10
import kotlin.math.sqrt
import kotlin.system.measureNanoTime

/** Runs a bundle's golden tensors: each stage alone on PyTorch's inputs, then the whole pipeline. */
class SelfTest(private val bundle: ModelBundle, private val timedRuns: Int = 3) {
    private val manifest = bundle.manifest

    /** [device] is free text for the report. A unit that fails is reported, and does not stop the others. */
    fun run(
        device: String,
        units: List<ComputeUnit> = ComputeUnit.entries.filter { it.isAvailable },
        cancellation: Cancellation = Cancellation(),
        onProgress: (Progress) -> Unit = {},
    ): SelfTestReport {
        demand(bundle.hasGolden) {
            "this bundle has no golden tensors; make one with `unglass export` and copy it with `unglass embed`"
        }
        val total = units.size * (manifest.stages.size + 1)
        var done = 0
        val results = units.map { unit ->
            fun report(step: String) = onProgress(Progress("$unit: $step", done++, total))
            try {
                val stages = manifest.stages.map { stage ->
                    report(stage.graph)
                    checkStage(stage, unit, cancellation)
                }
                report("whole pipeline")
                SelfTestReport.UnitResult(unit, stages, checkPipeline(unit, cancellation))
            } catch (error: UnglassException) {
                SelfTestReport.UnitResult(unit, emptyList(), null, error.message)
            }
        }
        return SelfTestReport(device, OrtEnvironment.getEnvironment().version, manifest.provenance, results)
    }

    private fun checkStage(stage: Manifest.Stage, unit: ComputeUnit, cancellation: Cancellation) =
        Engine(bundle, unit, oneStageAtATime = false).use { engine ->
            val given = golden(stage.inputs.values)
            bundle.graphFile(stage.graph) // so that hashing does not count as loading
            val loading = measureNanoTime { engine.load(stage.graph) }
            fun call() = engine.run(listOf(stage), given, stage.outputs.values.toSet(), cancellation)
            val checks = call().map { (name, actual) ->
                val expected = golden(name)
                val peak = if (name == "confidence") 1.0 else span(expected)
                SelfTestReport.Check(name, decibels(actual, expected, peak), floors(stage.graph, unit).stage)
            }
            val fastest = List(timedRuns) { measureNanoTime { call() } }.min()
            val precision = bundle.onnx(stage.graph).precision
            SelfTestReport.StageResult(stage.graph, precision, loading / 1e6, fastest / 1e6, checks)
        }

    /** Against the correction's own power, so that a bundle that changes nothing scores 0 dB. */
    private fun checkPipeline(unit: ComputeUnit, cancellation: Cancellation): SelfTestReport.Check {
        val outputs = Engine(bundle, unit, oneStageAtATime = true).use {
            it.run(manifest.stages, golden(manifest.inputs.keys), setOf("correction"), cancellation)
        }
        val expected = golden("correction")
        val power = rms(expected.values.size) { expected.values[it].toDouble() }
        val floor = manifest.stages.minOf { floors(it.graph, unit).correction }
        return SelfTestReport.Check("correction", decibels(outputs.getValue("correction"), expected, power), floor)
    }

    private fun golden(name: String) = bundle.read(manifest.golden[name] ?: manifest.constants.getValue(name))

    private fun golden(names: Collection<String>) = names.associateWith { golden(it) }

    private class Floors(val stage: Double, val correction: Double)

    /** Those of `unglass verify`. QNN computes floats in fp16, and any other precision is held to int8's. */
    private fun floors(graph: String, unit: ComputeUnit) = when (bundle.onnx(graph).precision) {
        "fp32" if unit != ComputeUnit.QNN -> Floors(80.0, 60.0)
        "fp32", "fp16" -> Floors(45.0, 30.0)
        else -> Floors(35.0, 20.0)
    }
}

private const val IDENTICAL_DB = 200.0

private fun span(tensor: Tensor) = maxOf(tensor.values.max(), 0f) - minOf(tensor.values.min(), 0f).toDouble()

private inline fun rms(count: Int, value: (Int) -> Double): Double {
    var squares = 0.0
    for (index in 0 until count) squares += value(index).let { it * it }
    return sqrt(squares / count)
}

/** Null for NaN or infinity, which JSON cannot hold and no floor may let pass. */
internal fun decibels(actual: Tensor, expected: Tensor, peak: Double): Double? {
    val error = rms(expected.values.size) { actual.values[it].toDouble() - expected.values[it] }
    return if (error == 0.0) IDENTICAL_DB else minOf(20 * log10(peak / error), IDENTICAL_DB).takeIf { it.isFinite() }
}
