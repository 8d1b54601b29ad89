package unglass.core

import java.util.Collections
import java.util.concurrent.CancellationException
import kotlin.concurrent.thread
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue

class RemoverTest {
    private val pair = case("runs", "sd21")

    private fun bundle(name: String) = ModelBundle(case("bundles", name)["folder"].file)

    private fun assertRefused(words: String, action: () -> Unit) =
        assertContains(assertFailsWith<UnglassException>(block = action).message.orEmpty(), words)

    @Test
    fun `real bundles give what Python gives`() = forEachCase("runs") { case ->
        val photo = case["view1"].toPhoto()
        val outcome = Remover(bundle(case["bundle"].text), oneStageAtATime = case["name"].text == "sd21").use {
            val second = case["view2"].orNull?.toPhoto()
            it.remove(photo, second, case["pose"].orNull?.toPose(), case["strength"].number.toFloat())
        }
        assertEquals(case["unchanged_because"].orNull?.text, outcome.unchanged?.reason)
        assertEquals(case["confidence"].orNull?.number ?: -1.0, outcome.confidence?.toDouble() ?: -1.0, 0.05)
        assertClose(case["expected"].toPhoto().levels, photo.levels, case["at_most"].number, case["on_average"].number)
    }

    @Test
    fun `progress counts every step, and a cancellation at any of them stops the run`() {
        Remover(bundle("sd21")).use { remover ->
            val steps = mutableListOf<Progress>()
            val whole = pair["view1"].toPhoto().also { remover.remove(it, onProgress = steps::add) }
            val graphs = remover.manifest.stages.map { it.graph }
            assertEquals(listOf("reading") + graphs + "applying", steps.map { it.step })
            assertEquals(steps.indices.map { it to steps.size }, steps.map { it.done to it.total })
            for (step in steps) {
                val photo = pair["view1"].toPhoto()
                val cancellation = Cancellation()
                assertFailsWith<CancellationException> {
                    remover.remove(photo, cancellation = cancellation) { if (it == step) cancellation.cancel() }
                }
                assertContentEquals(pair["view1"].toPhoto().pixels, photo.pixels)
            }
            assertContentEquals(whole.pixels, pair["view1"].toPhoto().also { remover.remove(it) }.pixels)
        }
    }

    @Test(timeout = 60_000)
    fun `a cancellation stops a graph that is running`() {
        val cancellation = Cancellation()
        assertFailsWith<CancellationException> {
            Remover(bundle("endless")).remove(pair["view1"].toPhoto(), cancellation = cancellation) {
                if (it.step == "first") {
                    thread {
                        Thread.sleep(300)
                        cancellation.cancel()
                    }
                }
            }
        }
    }

    @Test
    fun `only what is still needed is held`() {
        val bundle = bundle("sd21")
        val stages = bundle.manifest.stages
        val inputs = bundleInputs(pair["view1"].toPhoto(), null, null, bundle.manifest.size, Cancellation())
        for (oneAtATime in listOf(true, false)) Engine(bundle, ComputeUnit.CPU, oneAtATime).use { engine ->
            var mostGraphs = 0
            engine.run(stages, inputs, bundle.manifest.outputs.keys, Cancellation()) { index, held ->
                mostGraphs = maxOf(mostGraphs, engine.loadedGraphs.size)
                if (index == stages.lastIndex) assertTrue(stages.last().inputs.values.containsAll(held), "$held")
            }
            assertEquals(if (oneAtATime) 1 else bundle.manifest.graphs.size - 1, mostGraphs)
            assertEquals(oneAtATime, engine.loadedGraphs.isEmpty())
        }
    }

    @Test
    fun `view 2 is released before view 1 is read`() {
        val events = Collections.synchronizedSet(LinkedHashSet<String>())
        fun watched(name: String) = pair[name].toPhoto().let { photo ->
            object : Photo by photo {
                override fun read(top: Int, rows: Int, argb: IntArray) {
                    events += "read $name"
                    photo.read(top, rows, argb)
                }

                override fun release() {
                    events += "release $name"
                }
            }
        }
        bundleInputs(watched("view1"), watched("view2"), null, Size(8, 4), Cancellation())
        assertEquals(listOf("read view2", "release view2", "read view1"), events.toList())
    }

    @Test
    fun `bad input is refused`() {
        val photo = pair["view1"].toPhoto()
        Remover(bundle("sd21")).use { remover ->
            assertRefused("from 0 to 2") { remover.remove(photo, strength = Float.NaN) }
            assertRefused("only one was given") { remover.remove(photo, pose = Pose()) }
            assertRefused("from 1 to 8") { remover.remove(pair["view1"].toPhoto(orientation = 0)) }
            assertRefused("no pixels") { remover.remove(ArrayPhoto(Size(0, 5), IntArray(0))) }
            assertRefused("focal length") { remover.remove(ArrayPhoto(photo.size, photo.pixels, focal35mm = 0.0)) }
        }
        assertRefused("has no QNN provider") { Remover(bundle("sd21"), ComputeUnit.QNN) }
        assertRefused("NaN") { Remover(bundle("nan")).remove(photo) }
        val noModels = ModelBundle(case("manifests", "good")["folder"].file)
        assertRefused("cannot load first") { Remover(noModels).remove(photo) }
    }

    @Test
    fun `the self-test passes sound bundles, and names the stage of a fault`() {
        for (name in listOf("sd21", "demo")) {
            val report = SelfTest(bundle(name), timedRuns = 1).run("the JVM")
            VECTORS.resolve("self-test-$name.json").writeText(report.toJson())
            assertTrue(report.passed, report.toText())
        }
        val faulty = SelfTest(bundle("faulty"), timedRuns = 1).run("the JVM", listOf(ComputeUnit.CPU, ComputeUnit.QNN))
        val (cpu, qnn) = faulty.units
        assertEquals(listOf("finish"), cpu.stages.filter { stage -> stage.checks.any { !it.passed } }.map { it.graph })
        assertEquals(listOf(false, false, false), listOf(faulty.passed, cpu.passed, qnn.passed))
        assertContains(faulty.toJson(), "\"db\": null")
        assertContains(faulty.toText(), "has no QNN provider")
        assertRefused("no golden tensors") { SelfTest(bundle("shipped")).run("the JVM") }
    }
}
