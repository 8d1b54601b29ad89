/// What to tell someone who is taking the two photos.
public enum TwoShotAdvice: String, Sendable {
    case takeFirst = "Aim through the glass, and take the first photo."
    case stepAside = "Move a hand's width to one side, and take the second."
    case aimBack = "Aim at the same spot as before."
    case holdAsBefore = "Hold the phone the same way up as before."

    private static let widestTurn = 10 * Double.pi / 180  // beyond this, much of view 1 is outside view 2

    public init(first: CaptureRecord.Shot?, now: CaptureRecord.Shot) {
        guard let first else {
            self = .takeFirst
            return
        }
        if first.orientation != now.orientation {
            self = .holdAsBefore
        } else if let then = first.attitude, let attitude = now.attitude, then.angle(to: attitude) > Self.widestTurn {
            self = .aimBack
        } else {
            self = .stepAside
        }
    }
}
