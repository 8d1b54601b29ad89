import CoreMotion
import Foundation
import Unglass

/// The phone's attitude over the last seconds. Without the sensors, the log stays empty.
final class MotionRecorder {
    private(set) var log = AttitudeLog()
    private let manager = CMMotionManager()
    private let queue = OperationQueue()

    var isAvailable: Bool { manager.isDeviceMotionAvailable }

    /// Each start chooses a new reference frame, so it also starts a new log.
    func start() {
        stop()
        let log = AttitudeLog(keepSeconds: 15)
        self.log = log
        guard isAvailable else { return }
        queue.maxConcurrentOperationCount = 1
        manager.deviceMotionUpdateInterval = 1.0 / 100
        // This frame does not follow the compass, which would wander between the shots.
        manager.startDeviceMotionUpdates(using: .xArbitraryZVertical, to: queue) { motion, _ in
            guard let motion else { return }
            let q = motion.attitude.quaternion
            try? log.add(Quaternion(x: q.x, y: q.y, z: q.z, w: q.w), at: motion.timestamp)
        }
    }

    func stop() {
        manager.stopDeviceMotionUpdates()
    }
}
